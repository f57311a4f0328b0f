# With and without CEDA and the second task. `sentiment` is the path of the second task's posts.
single-task: {model: ceda-mtl, augment.operations: [], weights: [1, 0]}
with-ceda: {model: ceda-mtl, weights: [1, 0]}
multi-task: {model: ceda-mtl, augment.operations: [], sentiment.data: sentiment}
both: {model: ceda-mtl, sentiment.data: sentiment}
