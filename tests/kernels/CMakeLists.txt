ferry_add_folders(.)
