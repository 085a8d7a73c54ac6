// Peeks at each byte of its input before it takes it, as std::cin does.
#include <stdio.h>

int main(void)
{
	for (int byte; (byte = getc(stdin)) != EOF;)
		if (ungetc(byte, stdin) != byte || getc(stdin) != byte)
			return 1;
	return 0;
}
