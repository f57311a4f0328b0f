about: twarc2 and twarc-csv, or Twitter's API v2
tables:
  - &tweets
    role: posts
    has: [data.id, data.text, data.author_id]
    rows: data
    map: {root: conversation_id}
    parents:
      retweet: referenced_tweets.retweeted.id
      comment: referenced_tweets.replied_to.id
      quote: referenced_tweets.quoted.id
    wordless: retweet
  - {<<: *tweets, rows: includes.tweets}
  - role: authors
    has: [data.id, data.text, data.author_id]
    rows: includes.users
    map:
      author.name: username
      author.followers: public_metrics.followers_count
      author.following: public_metrics.following_count
      author.posts: public_metrics.tweet_count
  - {<<: *tweets, has: [conversation_id, referenced_tweets.replied_to.id], rows: null}
  - {<<: *tweets, has: [conversation_id, author.public_metrics.followers_count], rows: null}
