# A plugin needs the installed headers, and links no libmat.
CFLAGS ?= -O2 -Wall -Wextra

mat-minimal.so: minimal.c
	$(CC) -std=c11 $(CFLAGS) -shared -fPIC -fvisibility=hidden $$(pkg-config --cflags libmat) -o $@ $<
