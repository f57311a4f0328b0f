# Each way of filling up the smaller class. `thesaurus.tab` is the path of a thesaurus.
none: {model: ceda-mtl, augment.operations: []}
duplicate: {model: ceda-mtl, augment.operations: duplicate}
swap: {model: ceda-mtl, augment.operations: swap}
deletion: {model: ceda-mtl, augment.operations: deletion}
insertion: {model: ceda-mtl, augment: {operations: insertion, thesaurus: thesaurus.tab}}
synonym: {model: ceda-mtl, augment: {operations: synonym, thesaurus: thesaurus.tab}}
extended: {model: ceda-mtl, augment: {operations: extended, thesaurus: thesaurus.tab}}
eda:  # Wei and Zou 2019: four operations, each at 0.1
  model: ceda-mtl
  augment:
    operations: [swap, deletion, insertion, synonym]
    deletion: 0.1
    synonym: 0.1
    thesaurus: thesaurus.tab
ceda: {model: ceda-mtl, augment.thesaurus: thesaurus.tab}
