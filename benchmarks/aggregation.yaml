# For `rumorray compare --config`: feature aggregation, its parts, and training without deadlines.
aggregation:
text-alone: {model: aggregation, propagation_part: none}
propagation-alone: {model: aggregation, text_part: none}
no-deadlines: {model: aggregation, deadlines: []}
rnn-text: {model: aggregation, text_part: rnn, propagation_part: none, deadlines: []}
rnn-propagation: {model: aggregation, text_part: none, propagation_part: rnn, deadlines: []}
