about: PHEME, as EVENT/{rumours,non-rumours}/ID/{source-tweet,reactions}/ID.json
labels: {rumours: rumor, non-rumours: non-rumor}
tables:
  - role: posts
    files: ["*rumours/*/source-tweet/*.json", "*rumours/*/source-tweets/*.json"]
    map:
      label: "@folder3"
      event: "@folder4"
      parent:
      images: [extended_entities.media, entities.media, "=0"]
  - role: reposts
    files: "*rumours/*/reactions/*.json"
    map: {root: "@folder2", kind: "=comment"}
