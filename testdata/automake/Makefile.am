SUBDIRS = plugin core
