# For `rumorray compare --config`: anytime without each kind of evidence in turn.
anytime:
no-text: {model: anytime, without: [text]}
no-likeness: {model: anytime, without: [likeness]}
no-author: {model: anytime, without: [author]}
no-crowd: {model: anytime, without: [crowd]}
no-reposters: {model: anytime, without: [reposters]}
no-spread: {model: anytime, without: [spread]}
# Without everything that the audit of CED flags, or that its hour of posting could reach.
words-only: {model: anytime, without: [author, reposters, spread]}
