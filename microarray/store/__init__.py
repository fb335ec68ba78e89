"""Result folders: which files a result has, writing them, and opening them again."""
