"""The parts of a reply that the bot writes itself: buttons, lists and previews."""
