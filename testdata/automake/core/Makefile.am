bin_PROGRAMS = where
