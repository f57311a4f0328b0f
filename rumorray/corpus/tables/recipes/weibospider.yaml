about: dataabc/weiboSpider
timezone: "+08:00"
missing: [无]
tables:
  - role: posts
    has: [微博id, 微博正文, 是否为原创微博]
    map: {images: [原始图片url, "=0"]}
  - role: posts
    has: [user.nickname, weibo]
    rows: weibo
    map:
      images: original_pictures
      author.id: [user_id, outer.user.id]
      author.name: outer.user.nickname
      author.followers: outer.user.followers
      author.following: outer.user.following
      author.posts: outer.user.weibo_num
