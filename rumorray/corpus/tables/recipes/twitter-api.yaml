about: Twitter's API v1.1
tables:
  - &tweets
    role: posts
    has: [id_str, created_at, user.screen_name]
    map:
      text: [extended_tweet.full_text, full_text, text]
      images: [extended_entities.media, entities.media, "=0"]
    parents:
      retweet: retweeted_status.id_str
      comment: [in_reply_to_status_id_str, in_reply_to_status_id]
      quote: [quoted_status_id_str, quoted_status.id_str]
    wordless: retweet
  - {<<: *tweets, rows: retweeted_status}
  - {<<: *tweets, rows: quoted_status}
  - {<<: *tweets, rows: retweeted_status.quoted_status}
