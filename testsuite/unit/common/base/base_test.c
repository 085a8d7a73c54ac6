#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/index_map.h"
#include "common/base/line_reader.h"
#include "common/base/text.h"
#include "common/base/vector.h"
#include "common/safe/number.h"
#include "common/safe/suggest.h"
#include "common/safe/writer.h"
#include "testsuite/unit/unit.h"

START_TEST(numbers_round_trip_and_short_input_consumes_nothing)
{
	uint64_t seed = 1;
	for (int i = 0; i < 2000; i++) {
		uint64_t value = unit_random(&seed) >> i % 64;
		uint64_t base = unit_random(&seed) >> i % 61, got = 0;
		uint8_t buffer[2 * VARINT_MAX_SIZE];
		struct writer w = writer_of(buffer, sizeof(buffer));
		writer_varint(&w, value);
		struct reader cut = { .data = buffer, .size = w.offset - 1 };
		ck_assert(!reader_varint(&cut, &got) && cut.offset == 0);

		writer_difference(&w, base, value);
		struct reader r = { .data = buffer, .size = w.offset };
		ck_assert(reader_varint(&r, &got) && got == value);
		ck_assert(reader_difference(&r, base, &got) && got == value);
		ck_assert_uint_eq(reader_left(&r), 0);
	}
}
END_TEST

START_TEST(a_full_writer_gives_no_string)
{
	char buffer[8];
	struct writer w = writer_of(buffer, sizeof(buffer));
	writer_decimal(&w, 1024);
	writer_hex(&w, 0xabc);
	ck_assert_str_eq(writer_string(&w), "1024abc");
	writer_text(&w, "x");
	ck_assert_ptr_null(writer_string(&w));
}
END_TEST

START_TEST(an_index_map_keeps_the_first_index_of_each_key)
{
	struct index_map map = { 0 };
	for (uint32_t i = 0; i < 5000; i++)
		index_map_intern(&map, (uint64_t)(i % 1000) << 32, i);
	ck_assert_uint_eq(map.count, 1000);
	for (uint32_t i = 0; i < 1000; i++)
		ck_assert_uint_eq(index_map_find(&map, (uint64_t)i << 32), i);
	ck_assert_uint_eq(index_map_find(&map, 7), INDEX_NONE);
	index_map_deinit(&map);
}
END_TEST

START_TEST(a_vector_can_push_its_own_item)
{
	VECTOR(int) numbers = { 0 };
	vector_push(&numbers, 3);
	for (int i = 0; i < 99; i++)
		vector_push(&numbers, numbers.items[0]);
	int sum = 0;
	vector_for_each(number, &numbers)
		sum += *number;
	ck_assert_int_eq(sum, 300);
	vector_deinit(&numbers);
}
END_TEST

START_TEST(context_goes_before_the_cause)
{
	struct error *err = error_wrap(error_from_errno(ENOENT, "b"), "a");
	ck_assert_str_eq(error_message(err), "a: b: No such file or directory");
	ck_assert_int_eq(error_errno(err), ENOENT);
	error_destroy(err);
}
END_TEST

START_TEST(control_characters_and_bad_utf8_are_spelled_out)
{
	AUTO_FREE char *shown = text_printable("\033[1m\xc3\xa9\xff\xc2\x9b\n");
	ck_assert_str_eq(shown, "\\x1b[1m\xc3\xa9\\xff\\xc2\\x9b\\x0a");
}
END_TEST

START_TEST(only_a_near_name_is_suggested)
{
	struct suggestion suggestion = { .typed = "Cylces" };
	suggestion_offer(&suggestion, "insts");
	ck_assert_ptr_null(suggestion.best);
	suggestion_offer(&suggestion, "cycled");
	suggestion_offer(&suggestion, "cycles");
	ck_assert_str_eq(suggestion.best, "cycles");
}
END_TEST

START_TEST(a_discarded_file_leaves_the_old_one)
{
	const char path[] = "output";
	struct output_file file;
	ck_assert_ok(output_file_open(path, &file));
	fputs("old", file.stream);
	ck_assert_ok(output_file_commit(&file));
	ck_assert_ok(output_file_open(path, &file));
	fputs("new", file.stream);
	output_file_discard(&file);

	AUTO_FREE char *text = NULL;
	ck_assert_ok(file_read(AT_FDCWD, path, 100, &text, NULL));
	ck_assert_str_eq(text, "old");
}
END_TEST

START_TEST(a_formatted_string_may_follow_a_size)
{
	AUTO_FREE char *text = xasprintf("%zu %s", sizeof(char), "byte");
	ck_assert_str_eq(text, "1 byte");
}
END_TEST

START_TEST(wide_characters_fill_two_columns_and_accents_none)
{
	ck_assert_uint_eq(text_width("main"), 4);
	ck_assert_uint_eq(text_width("\u8a08\u7b97"), 4);
	ck_assert_uint_eq(text_width("e\u0301"), 1);
	ck_assert_uint_eq(text_width("a\xff"), 2);
}
END_TEST

START_TEST(a_printed_number_reads_back)
{
	unsigned short seed[] = { 1, 2, 3 };
	for (int i = 0; i < 1000; i++) {
		uint64_t bits = (uint64_t)jrand48(seed) << 32 ^ nrand48(seed);
		uint64_t value = bits >> i % 64, got;
		AUTO_FREE char *decimal = xasprintf("%" PRIu64, value);
		AUTO_FREE char *hex = xasprintf("0x%" PRIX64, value);
		ck_assert(number_parse(decimal, &got) && got == value);
		ck_assert(number_parse_prefixed(hex, &got) && got == value);
		ck_assert(!number_parse(hex, &got));
	}
}
END_TEST

static const char *const not_numbers[] = {
	"", " 1", "-1", "+1", "1 ", "0x", "1f", "nan", "inf", "1e999",
};

START_TEST(what_is_no_number_is_refused_and_changes_nothing)
{
	uint64_t value = 7;
	double percent = 7;
	ck_assert(!number_parse_prefixed(not_numbers[_i], &value));
	ck_assert(!number_parse_percent(not_numbers[_i], &percent));
	ck_assert(!number_parse("18446744073709551616", &value));
	ck_assert(value == 7 && percent == 7);
}
END_TEST

START_TEST(lines_read_the_same_however_they_were_saved)
{
	static const char *const lines[] = { "a", "  b c", "#", "\xc3\xa9" };
	static const char *const ends[] = { "\n", "\r\n", "\r", " \t\r\n" };
	uint64_t seed = _i + 1;
	AUTO_FREE char *text = xstrdup(_i & 1 ? "\xef\xbb\xbf" : "");
	const char *wanted[20];
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		wanted[i] = lines[unit_random(&seed) % ARRAY_SIZE(lines)];
		text = reconcat(text, text, wanted[i],
				ends[unit_random(&seed) % ARRAY_SIZE(ends)],
				NULL);
	}
	FILE *stream = fmemopen(text, strlen(text), "r");
	AUTO(line_reader_deinit)
	struct line_reader reader =
		_i & 2 ? line_reader_of_stream(stream)
		       : line_reader_of_text(text, strlen(text));
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		const char *line = line_reader_next(&reader);
		ck_assert_pstr_eq(line, wanted[i]);
		ck_assert_uint_eq(reader.number, i + 1);
	}
	ck_assert_ptr_null(line_reader_next(&reader));
	ck_assert_ptr_null(line_reader_failure(&reader, "text"));
	fclose(stream);
}
END_TEST

START_TEST(an_earlier_failed_write_is_not_blamed_on_a_later_errno)
{
	FILE *full = fopen("/dev/full", "we");
	ck_assert(full && setvbuf(full, NULL, _IONBF, 0) == 0);
	fputs("lost", full);
	errno = ENOTTY;
	struct error *err = stream_flush(full, "it");
	ck_assert_str_eq(error_message(err), "cannot write all of it");
	error_destroy(err);
	fclose(full);
}
END_TEST

SUITE(base)
{
	tcase_add_loop_test(tests, lines_read_the_same_however_they_were_saved,
			    0, 16);
	tcase_add_test(tests,
		       an_earlier_failed_write_is_not_blamed_on_a_later_errno);
	tcase_add_test(tests,
		       wide_characters_fill_two_columns_and_accents_none);
	tcase_add_test(tests, a_printed_number_reads_back);
	tcase_add_loop_test(tests,
			    what_is_no_number_is_refused_and_changes_nothing, 0,
			    ARRAY_SIZE(not_numbers));
	tcase_add_test(tests, a_formatted_string_may_follow_a_size);
	tcase_add_test(tests,
		       numbers_round_trip_and_short_input_consumes_nothing);
	tcase_add_test(tests, a_full_writer_gives_no_string);
	tcase_add_test(tests, an_index_map_keeps_the_first_index_of_each_key);
	tcase_add_test(tests, a_vector_can_push_its_own_item);
	tcase_add_test(tests, context_goes_before_the_cause);
	tcase_add_test(tests, control_characters_and_bad_utf8_are_spelled_out);
	tcase_add_test(tests, only_a_near_name_is_suggested);
	tcase_add_test(tests, a_discarded_file_leaves_the_old_one);
}
