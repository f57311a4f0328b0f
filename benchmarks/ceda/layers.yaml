# How many of six layers the tasks share, without CEDA. `sentiment` is the second task's posts.
shared-0: &six {model: ceda-mtl, layers: 6, shared_layers: 0, augment.operations: [], sentiment.data: sentiment}
shared-1: {<<: *six, shared_layers: 1}
shared-2: {<<: *six, shared_layers: 2}
shared-3: {<<: *six, shared_layers: 3}
shared-4: {<<: *six, shared_layers: 4}
shared-5: {<<: *six, shared_layers: 5}
shared-6: {<<: *six, shared_layers: 6}
