"""Reading request messages and writing replies, in binary MQRFH2, text and header form."""
