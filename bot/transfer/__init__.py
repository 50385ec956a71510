"""The files in which a person takes their memory away, and brings it back."""

FACTS_FORMAT = "confidant-facts"
MESSAGES_FORMAT = "confidant-messages"
VERSION = 1
