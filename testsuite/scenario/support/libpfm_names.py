"""What libpfm4 calls events that it does not spell as the vendor does, paired by meaning."""

L2_STATUS = "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:"
DATA_HITS = "LS_RD_BLK_X:LS_RD_BLK_L_HIT_S:LS_RD_BLK_L_HIT_X:LS_RD_BLK_C_S"
DATA_MISSES = "REQUESTS_TO_L2_GROUP1:RD_BLK_L:RD_BLK_X:LS_RD_BLK_C_S:CHANGE_TO_X"
FILLS, ALL_FILLS = "DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:", "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:"
REFILLS = "DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_"
CODE_WALKS = "L1_ITLB_MISS_L2_ITLB_MISS:IF4K:IF2M:IF1G"


def data_tlb_misses(*outcomes):
    return "L1_DTLB_MISS" + "".join(f":TLB_RELOAD_{page}_{outcome}" for outcome in outcomes
                                    for page in ("4K_L2", "2M_L2", "1G_L2", "COALESCED_PAGE"))


AMD_NAMES = {
    "ls_not_halted_cyc": "CYCLES_NOT_IN_HALT",
    "ex_ret_instr": "RETIRED_INSTRUCTIONS",
    "ex_ret_cops": "RETIRED_UOPS",
    "ex_ret_ops": "RETIRED_OPS",
    "ex_ret_ucode_ops": "RETIRED_UCODE_OPS",
    "ex_div_busy": "DIV_CYCLES_BUSY_COUNT",
    "ex_div_count": "DIV_OP_COUNT",
    "ex_no_retire.load_not_complete": "CYCLES_NO_RETIRE:NOT_COMPLETE_MISSING_LOAD",
    "de_src_op_disp.all": "OPS_SOURCE_DISPATCHED_FROM_DECODER:DECODER:OPCACHE:LOOP_BUFFER",
    "de_no_dispatch_per_slot.no_ops_from_frontend": "DISPATCH_STALLS_1:FE_NO_OPS",
    "de_no_dispatch_per_slot.backend_stalls": "DISPATCH_STALLS_1:BE_STALLS",
    "de_no_dispatch_per_slot.smt_contention": "DISPATCH_STALLS_1:SMT_CONTENTION",
    "de_dis_uop_queue_empty_di0": "UOPS_QUEUE_EMPTY",
    "de_op_queue_empty": "OPS_QUEUE_EMPTY",
    "ic_cache_fill_l2": "INSTRUCTION_CACHE_REFILLS_FROM_L2",
    "ic_cache_fill_sys": "INSTRUCTION_CACHE_REFILLS_FROM_SYSTEM",
    "ic_tag_hit_miss.instruction_cache_miss": "IC_TAG_HIT_MISS:IC_MISS",
    "op_cache_hit_miss.op_cache_miss": "OP_CACHE_HIT_MISS:OC_MISS",
    "bp_de_redirect": "DECODER_OVERRIDE_BRANCH_PRED",
    "ex_ret_brn": "RETIRED_BRANCH_INSTRUCTIONS",
    "ex_ret_brn_misp": "RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED",
    "ex_ret_brn_tkn": "RETIRED_TAKEN_BRANCH_INSTRUCTIONS",
    "ex_ret_cond": "RETIRED_CONDITIONAL_BRANCH_INSTRUCTIONS",
    "ex_ret_brn_ind_misp": "RETIRED_INDIRECT_BRANCH_INSTRUCTIONS_MISPREDICTED",
    "ex_ret_near_ret": "RETIRED_NEAR_RETURNS",
    "ex_ret_near_ret_mispred": "RETIRED_NEAR_RETURNS_MISPREDICTED",
    "l2_cache_req_stat.ic_access_in_l2": L2_STATUS + "IC_FILL_MISS:IC_FILL_HIT_S:IC_FILL_HIT_X",
    "l2_cache_req_stat.ic_dc_hit_in_l2": L2_STATUS + "IC_FILL_HIT_S:IC_FILL_HIT_X:" + DATA_HITS,
    "l2_cache_req_stat.ic_dc_miss_in_l2": L2_STATUS + "IC_FILL_MISS:LS_RD_BLK_C",
    "l2_cache_req_stat.ls_rd_blk_c": L2_STATUS + "LS_RD_BLK_C",
    "l2_cache_accesses_from_dc_misses": DATA_MISSES,
    "l2_request_g1.all_dc": DATA_MISSES,
    "ls_refills_from_sys.ls_mabresp_lcl_cache": REFILLS + "LCL_CACHE",
    "ls_refills_from_sys.ls_mabresp_lcl_dram": REFILLS + "LCL_DRAM",
    "ls_refills_from_sys.ls_mabresp_rmt_dram": REFILLS + "RMT_DRAM",
    "ls_dmnd_fills_from_sys.int_cache": FILLS + "INT_CACHE",
    "ls_dmnd_fills_from_sys.mem_io_local": FILLS + "MEM_IO_LCL",
    "ls_dmnd_fills_from_sys.mem_io_remote": FILLS + "MEM_IO_RMT",
    "ls_dmnd_fills_from_sys.local_ccx": FILLS + "LOCAL_CCX",
    "ls_dmnd_fills_from_sys.dram_io_near": FILLS + "DRAM_IO_NEAR",
    "ls_dmnd_fills_from_sys.dram_io_far": FILLS + "DRAM_IO_FAR",
    "l1_data_cache_fills_from_memory": ALL_FILLS + "MEM_IO_LCL:MEM_IO_RMT",
    "ls_any_fills_from_sys.dram_io_all": ALL_FILLS + "DRAM_IO_NEAR:DRAM_IO_FAR",
    "ls_dispatch.ld_dispatch": "LS_DISPATCH:LD_DISPATCH",
    "ls_dispatch.store_dispatch": "LS_DISPATCH:STORE_DISPATCH",
    "ls_stlf": "STORE_TO_LOAD_FORWARD",
    "ls_bad_status2.stli_other": "BAD_STATUS_2:STLI_OTHER",
    "ls_locks.bus_lock": "RETIRED_LOCK_INSTRUCTIONS:BUS_LOCK",
    "ls_misal_accesses": "MISALIGNED_LOADS",
    "ls_misal_loads.ma64": "MISALIGNED_LOADS:MA64",
    "ls_l1_d_tlb_miss.all": data_tlb_misses("HIT", "MISS"),
    "ls_l1_d_tlb_miss.all_l2_miss": data_tlb_misses("MISS"),
    "l2_dtlb_misses": data_tlb_misses("MISS"),
    "bp_l1_tlb_miss_l2_hit": "L1_ITLB_MISS_L2_ITLB_HIT",
    "bp_l1_tlb_miss_l2_tlb_hit": "L1_ITLB_MISS_L2_ITLB_HIT",
    "bp_l1_tlb_miss_l2_tlb_miss": CODE_WALKS,
    "bp_l1_tlb_miss_l2_tlb_miss.all": CODE_WALKS + ":COALESCED4K",
    "fp_ret_sse_avx_ops.all": "RETIRED_SSE_AVX_FLOPS:ANY",
}

# For the Cortex cores. Neoverse's events have Arm's own names.
CORTEX_NAMES = {
    "EXC_TAKEN": "EXCEPTION_TAKEN",
    "EXC_RETURN": "EXCEPTION_RETURN",
    "BR_PRED": "BRANCH_PRED",
    "BR_MIS_PRED": "BRANCH_MISPRED",
    "BR_INDIRECT_SPEC": "BRANCH_SPEC_EXEC_IND",
    "BR_RETURN_SPEC": "BRANCH_SPEC_EXEC_RET",
    "L1D_CACHE": "L1D_CACHE_ACCESS",
    "L1D_CACHE_REFILL_RD": "L1D_READ_REFILL",
    "L1I_CACHE": "L1I_CACHE_ACCESS",
    "L2D_CACHE": "L2D_CACHE_ACCESS",
    "MEM_ACCESS": "DATA_MEM_ACCESS",
    "INST_SPEC": "INST_SPEC_EXEC",
    "LD_SPEC": "INST_SPEC_EXEC_LOAD",
    "ST_SPEC": "INST_SPEC_EXEC_STORE",
    "VFP_SPEC": "INST_SPEC_EXEC_VFP",
    "ASE_SPEC": "INST_SPEC_EXEC_SIMD",
    "UNALIGNED_LDST_SPEC": "UNALIGNED_ACCESS",
}


def libpfm_name(table, event):
    if table.startswith("zen"):
        return AMD_NAMES[event]
    return CORTEX_NAMES.get(event, event) if table.startswith("cortex") else event
