"""The admin's pages for received files and drop folders."""
