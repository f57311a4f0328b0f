about: CHECKED, as {fake_news,real_news}/ID.json, or its source posts as CSV
timezone: "+08:00"
tables:
  - role: posts
    has: [id, label, date, user_id, text, pic_url, video_url, comment_num, repost_num, like_num]
  - role: posts
    has: [id, label, date, user_id, text, analysis]
