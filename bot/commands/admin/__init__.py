"""`/confidant`: for admins, within their own server or workspace. Nothing here shows anyone's memories."""
