#include "common/safe/descriptor/descriptor.h"

#include <signal.h>
#include <string.h>

#include "common/safe/descriptor/counter_item.h"
#include "common/safe/macros.h"

enum {
	MS_PER_S = 1000,
	// The bits of `F:`, as gprofng has them.
	FOLLOW_BITS_ON = 3,
	FOLLOW_BIT_MATCHING = 4,
};

static void skip_value(struct cursor *c)
{
	c->at += strcspn(c->text + c->at, ";");
}

static bool parse_signal(struct cursor *c, int *ret)
{
	uint32_t number = 0;
	if (!cursor_u32(c, NSIG - 1, &number))
		return false;
	*ret = (int)number;
	return true;
}

static bool parse_flag(struct cursor *c, bool *ret)
{
	uint32_t number = 1;
	if (cursor_peek(c) != ';' && !cursor_u32(c, UINT32_MAX, &number))
		return false;
	*ret = number;
	return true;
}

// Seconds, with up to three decimals.
static bool parse_time(struct cursor *c, uint64_t *ms_ret)
{
	if (!cursor_digits(c, 10, UINT64_MAX / NS_PER_S - 1, ms_ret))
		return false;
	*ms_ret *= MS_PER_S;
	if (!cursor_accept(c, '.'))
		return true;
	for (uint64_t unit = 100; unit && digit_value(cursor_peek(c)) < 10;
	     unit /= 10)
		*ms_ret += unit * digit_value(c->text[c->at++]);
	return true;
}

static bool parse_window(struct cursor *c, struct descriptor *d)
{
	d->window_start_ms = 0;
	if (!parse_time(c, &d->window_end_ms))
		return false;
	if (!cursor_accept(c, ':'))
		return true;
	d->window_start_ms = d->window_end_ms;
	struct cursor end = *c;
	if (!parse_time(c, &d->window_end_ms))
		return false;
	if (d->window_end_ms && d->window_end_ms <= d->window_start_ms)
		return cursor_fail(&end, "the window ends before it starts");
	return true;
}

static bool parse_locks(struct cursor *c, struct descriptor *d)
{
	d->trace_locks = true;
	d->lock_scope = 3;
	return cursor_i32(c, -1, &d->lock_threshold_us) &&
	       (!cursor_accept(c, ',') || cursor_u32(c, 3, &d->lock_scope));
}

// The value is MODE or MODE,BYTES. MODE comes from gprofng's descriptor and is
// ignored; BYTES is the mean distance between sampled allocations.
static bool parse_heap(struct cursor *c, struct descriptor *d)
{
	d->trace_heap = true;
	c->at += strcspn(c->text + c->at, ",;");
	return !cursor_accept(c, ',') ||
	       cursor_u32(c, MAX_HEAP_SAMPLE_BYTES, &d->heap_sample_bytes);
}

static bool parse_follow(struct cursor *c, struct descriptor *d)
{
	uint32_t bits = 0;
	if (!cursor_u32(c, UINT32_MAX, &bits))
		return false;
	if (bits & FOLLOW_BIT_MATCHING)
		d->follow = FOLLOW_MATCHING;
	else
		d->follow = bits ? FOLLOW_ON : FOLLOW_OFF;
	return true;
}

static bool parse_archive(struct cursor *c, struct descriptor *d)
{
	size_t length = strcspn(c->text + c->at, ";");
	if (length >= sizeof(d->archive))
		return cursor_fail(c, "unknown archive mode");
	memset(d->archive, 0, sizeof(d->archive));
	memcpy(d->archive, c->text + c->at, length);
	c->at += length;
	return true;
}

static bool parse_value(struct cursor *c, char letter, struct descriptor *d)
{
	switch (letter) {
	case 'g':
		return parse_signal(c, &d->sample_signal);
	case 'd':
		if (!parse_signal(c, &d->pause_signal))
			return false;
		d->start_paused = cursor_accept(c, 'p');
		return true;
	case 'p':
		return cursor_u32(c, UINT32_MAX, &d->clock_period_us);
	case 's':
		return parse_locks(c, d);
	case 'H':
		return parse_heap(c, d);
	case 'i':
		d->trace_io = true;
		break;
	case 'h':
		return counter_item_parse(c, d);
	case 't':
		return parse_window(c, d);
	case 'S':
		return cursor_u32(c, UINT32_MAX, &d->usage_period_s);
	case 'L':
		return cursor_u64(c, UINT64_MAX >> 20, &d->size_limit_mb);
	case 'j':
		return parse_flag(c, &d->java);
	case 'F':
		return parse_follow(c, d);
	case 'a':
		return parse_archive(c, d);
	case 'w':
		return parse_flag(c, &d->wall);
	case 'u':
		return parse_flag(c, &d->unfiltered);
	default:
		break;
	}
	skip_value(c);
	return true;
}

static bool parse_item(struct cursor *c, struct descriptor *d)
{
	char letter = cursor_peek(c);
	if ((letter | 0x20) < 'a' || (letter | 0x20) > 'z')
		return cursor_fail(c, "expected a letter");
	c->at++;
	return cursor_expect(c, ':') && parse_value(c, letter, d) &&
	       cursor_expect(c, ';');
}

bool descriptor_fill(const char *text, struct descriptor *descriptor,
		     struct descriptor_fault *fault_ret)
{
	struct cursor c = { .text = text, .fault = fault_ret };
	while (cursor_peek(&c)) {
		if (!parse_item(&c, descriptor)) {
			memset(descriptor, 0, sizeof(*descriptor));
			return false;
		}
	}
	return true;
}

bool descriptor_parse(const char *text, struct descriptor *ret,
		      struct descriptor_fault *fault_ret)
{
	memset(ret, 0, sizeof(*ret));
	return descriptor_fill(text, ret, fault_ret);
}

// Prints nothing for 0.
static void print_number(struct writer *out, const char *start, uint64_t value)
{
	if (!value)
		return;
	writer_text(out, start);
	writer_decimal(out, value);
	writer_u8(out, ';');
}

static void print_time(struct writer *out, uint64_t ms)
{
	writer_decimal(out, ms / MS_PER_S);
	ms %= MS_PER_S;
	if (ms)
		writer_u8(out, '.');
	for (uint64_t unit = 100; ms; ms %= unit, unit /= 10)
		writer_decimal(out, ms / unit);
}

static void print_window(struct writer *out, const struct descriptor *d)
{
	if (!d->window_start_ms && !d->window_end_ms)
		return;
	writer_text(out, "t:");
	if (d->window_start_ms) {
		print_time(out, d->window_start_ms);
		writer_u8(out, ':');
	}
	print_time(out, d->window_end_ms);
	writer_u8(out, ';');
}

static void print_tracers(struct writer *out, const struct descriptor *d)
{
	if (d->trace_locks) {
		writer_text(out, "s:");
		writer_signed(out, d->lock_threshold_us);
		writer_u8(out, ',');
		writer_decimal(out, d->lock_scope);
		writer_u8(out, ';');
	}
	if (d->trace_heap && d->heap_sample_bytes)
		print_number(out, "H:0,", d->heap_sample_bytes);
	else if (d->trace_heap)
		writer_text(out, "H:0;");
	if (d->trace_io)
		writer_text(out, "i:;");
}

void descriptor_print(const struct descriptor *descriptor, struct writer *out)
{
	static const unsigned follow_bits[] = {
		[FOLLOW_ON] = FOLLOW_BITS_ON,
		[FOLLOW_MATCHING] = FOLLOW_BITS_ON | FOLLOW_BIT_MATCHING,
	};
	print_number(out, "g:", descriptor->sample_signal);
	if (descriptor->pause_signal || descriptor->start_paused) {
		writer_text(out, "d:");
		writer_decimal(out, descriptor->pause_signal);
		writer_text(out, descriptor->start_paused ? "p;" : ";");
	}
	print_number(out, "p:", descriptor->clock_period_us);
	print_tracers(out, descriptor);
	if (descriptor->counter_count) {
		writer_text(out, "h:");
		counter_item_print(descriptor, out);
		writer_u8(out, ';');
	}
	print_window(out, descriptor);
	print_number(out, "S:", descriptor->usage_period_s);
	print_number(out, "L:", descriptor->size_limit_mb);
	print_number(out, "j:", descriptor->java);
	print_number(out, "F:", follow_bits[descriptor->follow]);
	if (descriptor->archive[0]) {
		writer_text(out, "a:");
		writer_text(out, descriptor->archive);
		writer_u8(out, ';');
	}
	print_number(out, "w:", descriptor->wall);
	print_number(out, "u:", descriptor->unfiltered);
}
