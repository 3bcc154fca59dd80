"""What the API says of single instructions, against answers from the architecture manual."""

import harness
import support

COLUMNS = "text mnemonic att capstone xed flags memory reads writes operands".split()
SETS = {"flags", "reads", "writes"}
NEXT = "HasFallThrough "
DIRECT = "IsControlFlow IsDirectControlFlow "
INDIRECT = "IsControlFlow IsIndirectControlFlow "

SPECIMENS = {
    "add eax, [rbx+rcx*4+8]": dict(
        text="add eax, dword ptr [rbx + rcx*4 + 8]", att="addl 8(%rbx, %rcx, 4), %eax",
        mnemonic="ADD", capstone="2", xed="ADD BINARY BASE", flags=NEXT, memory="r4",
        reads="eax rbx rcx", writes="eax rflags", operands="rw32:eax r32:[rbx,rcx,4,8]"),
    "mov word ptr [rsp-2], 5": dict(flags=NEXT + "IsMov IsStackWrite", memory="w2", reads="rsp",
                                    writes="", operands="w16:[rsp,,1,-2] r16:5"),
    "sub rdx, -3": dict(operands="rw64:rdx r8:-3"),
    "mov rax, fs:[40]": dict(reads="fs", memory="r8", operands="w64:rax r64:fs[,,1,40]"),
    "inc dword ptr [rip+16]": dict(flags=NEXT + "IsIpRelRead IsIpRelWrite", memory="rw4"),
    "lea rax, [rbx+1]": dict(flags=NEXT + "IsLea", memory="", operands="w64:rax 64:&[rbx,,1,1]"),
    "nop dword ptr [rax]": dict(flags=NEXT + "IsNop", memory="", reads="", xed="NOP WIDENOP BASE"),
    "prefetcht0 [rax]": dict(flags=NEXT + "IsPrefetch"),
    "lock xadd [rdi], esi": dict(flags=NEXT + "IsAtomicUpdate LockPrefix", memory="rw4",
                                 xed="XADD_LOCK SEMAPHORE BASE"),
    "xchg [rdi], rax": dict(flags=NEXT + "IsAtomicUpdate", memory="rw8"),
    "cmovz eax, [rdi]": dict(flags=NEXT + "IsPredicated", xed="CMOVZ CMOV BASE"),
    "push qword ptr [rax]": dict(flags=NEXT + "IsStackWrite", memory="r8 w8", writes="rsp"),
    "pop rbx": dict(flags=NEXT + "IsStackRead", memory="r8", reads="rsp", writes="rbx rsp"),
    "rep movsd": dict(flags=NEXT + "HasRealRep IsPredicated", memory="r4 w4",
                      mnemonic="REP_MOVSD", xed="REP_MOVSD STRINGOP BASE"),
    "repne scasb": dict(memory="r1", xed="REPNE_SCASB STRINGOP BASE"),
    "cmpsw": dict(flags=NEXT + "HasMemoryRead2", memory="r2 r2"),
    "movsd xmm1, [rax]": dict(xed="MOVSD_XMM DATAXFER SSE2", memory="r8", writes="xmm1"),
    "movups [rax], xmm2": dict(memory="w16", reads="rax xmm2"),
    "fld tbyte ptr [rax]": dict(memory="r10", xed="FLD X87_ALU X87"),
    "vpgatherdq ymm0, [rax+xmm1*8], ymm2": dict(flags=NEXT + "IsVgather", memory="r8"),
    "vpscatterdd [rax+zmm1*4]{k1}, zmm2": dict(flags=NEXT + "IsVscatter", memory="w4"),
    "vmovdqu8 [rax]{k1}, zmm2": dict(flags=NEXT + "IsMov HasMaskedMemoryAccess", memory="w64",
                                     reads="rax k1 zmm2"),
    "vmovdqu8 [rax], zmm2": dict(flags=NEXT + "IsMov", reads="rax zmm2"),
    "vpermd zmm0{k1}, zmm1, [rax]": dict(flags=NEXT),
    # Neither Capstone 4 nor 5 knows this one.
    "vaddph zmm0, zmm1, zmm2": dict(text="vaddph zmm0, zmm1, zmm2", mnemonic="VADDPH",
                                    capstone="-1"),
    "jnz .+9": dict(flags=NEXT + DIRECT + "IsBranch IsDirectBranch", xed="JNZ COND_BR BASE",
                    reads="rip rflags", writes="rip", operands="r8:.+9"),
    "jmp .-4": dict(flags=DIRECT + "IsBranch IsDirectBranch", xed="JMP UNCOND_BR BASE",
                    reads="rip", writes="rip"),
    "jmp rax": dict(flags=INDIRECT + "IsBranch", reads="rax", writes="rip"),
    "call .+99": dict(flags=DIRECT + "IsCall IsDirectCall IsProcedureCall IsStackWrite",
                      xed="CALL_NEAR CALL BASE", memory="w8", reads="rip rsp", writes="rip rsp"),
    "call .+5": dict(flags=DIRECT + "IsCall IsDirectCall IsStackWrite"),
    "call [rax]": dict(flags=INDIRECT + "IsCall IsProcedureCall IsStackWrite", memory="r8 w8",
                       reads="rax rip rsp"),
    "syscall": dict(flags="IsSyscall", xed="SYSCALL SYSCALL LONGMODE", writes="rcx r11 rflags"),
    "cpuid": dict(flags=NEXT),
    "ret": dict(flags=INDIRECT + "IsRet IsStackRead", memory="r8", reads="rsp", writes="rip rsp"),
}

PROGRAM = """.intel_syntax noprefix
.globl _start
_start: mov eax, 60; xor edi, edi; syscall
.type specimens, @function
specimens:
{}
.size specimens, . - specimens
"""


class Instructions(support.TestCase):
    def test_specimens(self):
        source = self.tmp / "specimens.S"
        source.write_text(PROGRAM.format("\n".join(SPECIMENS)))
        harness.run(["gcc", "-nostdlib", "-static", source, "-o", self.tmp / "specimens"]).check()
        result = harness.superpin(support.tool("describe.c"), [self.tmp / "specimens"]).check()
        lines = result.stdout.splitlines()
        self.assertEqual(len(lines), len(SPECIMENS))
        for line, (assembly, expected) in zip(lines, SPECIMENS.items()):
            found = dict(zip(COLUMNS, line.split("|")))
            for column, answer in expected.items():
                form = sorted if column in SETS else list
                with self.subTest(assembly, column=column):
                    self.assertEqual(form(found[column].split()), form(answer.split()))
