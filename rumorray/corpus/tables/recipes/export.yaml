about: the tables that `rumorray data export` writes
escaped: true
role: posts
has: [id, root, parent, kind, split, author.id, author.verified]
