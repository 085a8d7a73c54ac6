// Writes files and reads each back once, in ways whose bytes no return value
// gives. It also scans its input, and leaves "unclosed" for exit() to flush.
#define _GNU_SOURCE
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <wchar.h>

#define CHECK(condition) ((condition) ? (void)0 : abort())

static void wide(void)
{
	FILE *file = fopen("wide", "w");
	for (int i = 0; i < 500; i++) {
		fwprintf(file, L"%d \u20ac%*ls\n", i, i, L"\u00e9");
		fputws(L"gr\u00fc\u00df\n", file);
		fputwc(L'\U0001F600', file);
		putwc_unlocked(L'\n', file);
	}
	fclose(file);
	file = fopen("wide", "r");
	wchar_t line[64];
	int number;
	CHECK(fwscanf(file, L"%d ", &number) == 1);
	do
		ungetwc(fgetwc(file), file);
	while (fgetws(line, 64, file));
	fclose(file);
}

static void inlined(void)
{
	FILE *file = fopen("inlined", "w+");
	for (int i = 1; i < 30000; i++) {
		putc_unlocked(i % 50 ? 'x' : '\n', file);
		if (i % 7001 == 0)
			fprintf(file, "%d", i);
		if (i % 9001 == 0)
			fflush(NULL);
	}
	rewind(file);
	char line[64];
	for (int i = 1, byte; (byte = getc_unlocked(file)) != EOF; i++) {
		if (i % 1001 == 0)
			ungetc(byte, file);
		if (i % 3001 == 0 && !fgets(line, sizeof(line), file))
			break;
	}
	fclose(file);

	file = fopen("unclosed", "w");
	for (int i = 0; i < 5000; i++)
		putc_unlocked('x', file);
}

static void *write_lines(void *file)
{
	for (int i = 0; i < 20000; i++)
		fputs("a line\n", file);
	return NULL;
}

static void shared(void)
{
	FILE *file = fopen("shared", "w");
	pthread_t thread;
	pthread_create(&thread, NULL, write_lines, file);
	write_lines(file);
	pthread_join(thread, NULL);
	fclose(file);
}

static void raw(void)
{
	char bytes[100] = { 0 };
	int fd = open("raw", O_RDWR | O_CREAT, 0600);
	CHECK(syscall(SYS_write, fd, bytes, sizeof(bytes)) == sizeof(bytes));
	CHECK(syscall(SYS_pread64, fd, bytes, sizeof(bytes), 0L) > 0);
	close(fd);
}

int main(void)
{
	CHECK(setlocale(LC_ALL, "C.UTF-8"));
	wide();
	inlined();
	shared();
	raw();
	for (int number; scanf("%d", &number) == 1;)
		continue;
	CHECK(ftell(stdin) == -1);
	return 0;
}
