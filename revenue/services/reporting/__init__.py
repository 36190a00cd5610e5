"""The Export subtask: report views, their rows, and the files that hold them."""
