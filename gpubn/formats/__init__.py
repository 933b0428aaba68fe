"""Other programs' files and objects. Each format has a module, with its reader and its writer."""
