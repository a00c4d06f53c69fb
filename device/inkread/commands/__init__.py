"""One module for each verb that needs only the reader."""
