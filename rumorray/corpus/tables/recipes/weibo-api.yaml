about: Weibo's own objects
tables:
  # A comment's rootid names another comment, not the post.
  - role: reposts
    has: [rootid, created_at, text, user.screen_name]
    map: {root: status.id, parent: [reply_comment.id, rootid], kind: "=comment"}
  - &posts
    role: posts
    has: [mid, created_at, text, user.screen_name]
    map:
      id: [mid, id]
      root: [retweeted_status.mid, retweeted_status.id]
      parent: pid
      text: [longText.longTextContent, text_raw, text]
      kind: "=repost"
  - {<<: *posts, rows: retweeted_status}
