"""What people read: tables, pages, pictures and PDFs. In each, users' names stay text."""
