greeter: main.c
	gcc -g -O2 -I$(GREET)/include -L$(GREET)/lib $(LDFLAGS) -o $@ $< -lgreet

install:
	install -D greeter $(DESTDIR)$(PREFIX)/bin/greeter
