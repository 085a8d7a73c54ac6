#include "analyzer/machine/instruction.h"

#include <pthread.h>

#include "analyzer/machine/arch_ops.h"
#include "common/base/alloc.h"

#ifdef HAVE_CAPSTONE
// A Capstone handle, which is opened only when it is first needed.
struct instruction_decoder {
	csh handle;
	cs_arch arch;
	cs_insn *decoded; // NULL while the handle is closed.
};

struct instruction_decoder *instruction_decoder_create(void)
{
	return XCNEW(struct instruction_decoder);
}

static void close_handle(struct instruction_decoder *decoder)
{
	if (decoder->decoded) {
		cs_free(TAKE(decoder->decoded), 1);
		cs_close(&decoder->handle);
	}
}

void instruction_decoder_destroy(struct instruction_decoder *decoder)
{
	close_handle(decoder);
	free(decoder);
}

const cs_insn *instruction_decoder_run(struct instruction_decoder *decoder,
				       cs_arch arch, cs_mode mode,
				       struct bytes code, uint64_t address)
{
	// Capstone 4 fills global tables on first use without a lock, so the
	// threads that unwind take turns here. -disasm needs no lock, since it
	// runs on one thread after they have ended.
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&lock);
	if (decoder->arch != arch)
		close_handle(decoder);
	if (!decoder->decoded &&
	    cs_open(arch, mode, &decoder->handle) == CS_ERR_OK) {
		cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
		decoder->arch = arch;
		decoder->decoded = cs_malloc(decoder->handle);
	}
	bool ok = decoder->decoded &&
		  cs_disasm_iter(decoder->handle, &code.data, &code.size,
				 &address, decoder->decoded);
	pthread_mutex_unlock(&lock);
	return ok ? decoder->decoded : NULL;
}
#else
struct instruction_decoder *instruction_decoder_create(void)
{
	return NULL;
}

void instruction_decoder_destroy(UNUSED struct instruction_decoder *decoder)
{
}
#endif

bool instruction_can_decode(enum arch arch)
{
	return machine_ops_of(arch)->decode;
}

struct instruction instruction_decode(struct instruction_decoder *decoder,
				      enum arch arch, struct bytes code,
				      uint64_t address)
{
	const struct instruction stop = { .size = 1, .flow = FLOW_STOP };
	if (!instruction_can_decode(arch))
		return stop;
	struct instruction decoded =
		machine_ops_of(arch)->decode(decoder, code, address);
	// The first bytes of an instruction can promise more than are left.
	return decoded.size <= code.size ? decoded : stop;
}

bool instruction_ends_with_call(enum arch arch, struct bytes code)
{
	return machine_ops_of(arch)->ends_with_call(code);
}

struct transfer instruction_transfer(enum arch arch, struct bytes code,
				     uint64_t address)
{
	return machine_ops_of(arch)->transfer(code, address);
}

struct bytes instruction_system_call(enum arch arch)
{
	return machine_ops_of(arch)->system_call;
}

void instruction_find_references(enum arch arch,
				 const struct reference_search *search)
{
	machine_ops_of(arch)->find_references(search);
}
