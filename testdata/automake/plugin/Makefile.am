bin_PROGRAMS = greeter
AM_CPPFLAGS = -I$(GREET)/include
LDADD = -L$(GREET)/lib -lgreet
