about: dataabc/weibo-search
timezone: "+08:00"
role: posts
has: [id, bid, 微博正文, retweet_id]
map:
  images: [微博图片url, "=0"]
  author.verified: user_authentication
parents: {repost: retweet_id}
