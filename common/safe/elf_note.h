// common/safe/elf_note.h: the notes in a PT_NOTE segment, without libelf.
//
// Async-signal-safe.
#ifndef ERPROF_ELF_NOTE_H
#define ERPROF_ELF_NOTE_H

#include <elf.h>

#include "common/safe/macros.h"
#include "common/safe/reader.h"

struct elf_note {
	uint32_t type;
	struct bytes owner; // With its padding.
	struct bytes value; // Empty if the bytes that were read end in it.
};

// `notes` starts where `segment` does.
static inline bool elf_note_next(struct reader *notes,
				 const Elf64_Phdr *segment,
				 struct elf_note *ret)
{
	Elf64_Nhdr header;
	if (!reader_copy(notes, &header, sizeof(header)))
		return false;
	ret->type = header.n_type;
	ret->owner.size = ALIGN_UP((size_t)header.n_namesz, 4);
	ret->owner.data = reader_take(notes, ret->owner.size);
	ret->value.data = reader_take(notes, header.n_descsz);
	ret->value.size = ret->value.data ? header.n_descsz : 0;
	size_t padding = -notes->offset % (segment->p_align == 8 ? 8 : 4);
	if (!ret->value.data || !reader_take(notes, padding))
		notes->offset = notes->size;
	return ret->owner.data;
}

static inline bool elf_note_is_by(const struct elf_note *note,
				  const char owner[static 4])
{
	return note->owner.size == 4 && memcmp(note->owner.data, owner, 4) == 0;
}

static inline bool elf_notes_are_of_go(struct bytes bytes,
				       const Elf64_Phdr *segment)
{
	struct reader notes = reader_of(bytes);
	for (struct elf_note note; elf_note_next(&notes, segment, &note);) {
		if (elf_note_is_by(&note, "Go\0"))
			return true;
	}
	return false;
}

#endif
