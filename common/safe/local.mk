libsafe_la_SOURCES += \
	common/safe/affix.h \
	common/safe/elf_note.h \
	common/safe/hash.h \
	common/safe/loaded_image.c common/safe/loaded_image.h \
	common/safe/macros.h \
	common/safe/number.c common/safe/number.h \
	common/safe/old_headers.h \
	common/safe/pattern.c common/safe/pattern.h \
	common/safe/policy.c common/safe/policy.h \
	common/safe/process_identity.c common/safe/process_identity.h \
	common/safe/program_kind.c common/safe/program_kind.h \
	common/safe/random.h \
	common/safe/raw_syscall.h \
	common/safe/reader.h \
	common/safe/safe_io.c common/safe/safe_io.h \
	common/safe/suggest.c common/safe/suggest.h \
	common/safe/symbol_versions.h \
	common/safe/tracer_interface.h \
	common/safe/writer.c common/safe/writer.h

libsafe_la_SOURCES += \
	common/safe/descriptor/counter_item.c common/safe/descriptor/counter_item.h \
	common/safe/descriptor/cursor.c common/safe/descriptor/cursor.h \
	common/safe/descriptor/descriptor.c common/safe/descriptor/descriptor.h \
	common/safe/descriptor/generic_event.c common/safe/descriptor/generic_event.h

libsafe_la_SOURCES += \
	common/safe/perf/counter_group.c common/safe/perf/counter_group.h \
	common/safe/perf/counter_plan.c common/safe/perf/counter_plan.h \
	common/safe/perf/cpu_id.c common/safe/perf/cpu_id.h \
	common/safe/perf/perf_event.c common/safe/perf/perf_event.h \
	common/safe/perf/perf_refusal.c common/safe/perf/perf_refusal.h

libsafe_la_SOURCES += \
	common/safe/recording/handover.h \
	common/safe/recording/layout.h \
	common/safe/recording/manifest.c common/safe/recording/manifest.h \
	common/safe/recording/meta.c common/safe/recording/meta.h \
	common/safe/recording/recording.c common/safe/recording/recording.h \
	common/safe/recording/sample.h \
	common/safe/recording/sample_encoder.c common/safe/recording/sample_encoder.h \
	common/safe/recording/stack_delta.c common/safe/recording/stack_delta.h \
	common/safe/recording/stack_ops.h \
	common/safe/recording/stack_scan.c common/safe/recording/stack_scan.h \
	common/safe/recording/trace.h \
	common/safe/recording/word_filter.h
