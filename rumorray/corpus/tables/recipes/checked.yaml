about: CHECKED, as {fake_news,real_news}/ID.json
timezone: "+08:00"
tables:
  - role: posts
    files: ["*_news/*.json", "*_news.csv"]
    has: [id, label, date, user_id, text, video_url, comment_num, repost_num, like_num]
  - role: posts
    files: posts.csv
    has: [id, label, date, user_id, text, analysis]
