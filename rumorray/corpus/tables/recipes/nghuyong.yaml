about: nghuyong/WeiboSpider
timezone: "+08:00"
tables:
  - role: posts
    has: [_id, mblogid, content]
    parents: {repost: retweet_id}
  # Comments name no post, so their file or folder must.
  - role: reposts
    has: [_id, content, comment_user._id]
    map:
      kind: "=comment"
      parent: reply_comment._id
      author.id: comment_user._id
      author.name: comment_user.nick_name
      author.followers: comment_user.followers_count
      author.following: comment_user.friends_count
      author.posts: comment_user.statuses_count
      author.verified: comment_user.verified
  - role: reposts
    has: [_id, content, user.nick_name]
    map: {kind: "=comment"}
