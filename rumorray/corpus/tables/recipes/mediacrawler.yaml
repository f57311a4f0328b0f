about: NanmiCoder/MediaCrawler
# create_time can be eight hours off; create_date_time has an offset.
tables:
  - role: reposts
    has: [comment_id, note_id, create_date_time]
    map: {root: note_id, time: create_date_time, kind: "=comment"}
  - role: posts
    has: [note_id, content, create_date_time]
    map: {time: create_date_time}
  - role: authors
    has: [user_id, follows, fans]
