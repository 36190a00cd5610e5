"""Messages in and out: the inbox, the outbox, and the STOMP listener that connects them to a broker."""
