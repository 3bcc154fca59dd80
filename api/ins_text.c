/* Names for instructions: XED's, which tools compare with, and Capstone's, which people read. */
#include "api/trace.h"

#include <capstone/capstone.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_MAX_LENGTH = 24, TEXT_MAX = 256 };

/* Arrays of characters need no relocation at start-up. Entry 0 is the invalid one. */
typedef char name[NAME_MAX_LENGTH];
#define TEXT(name) #name,
static const name opcodes[] = {"INVALID", PIN_OPCODES(TEXT)};
static const name categories[] = {"INVALID", PIN_CATEGORIES(TEXT)};
static const name extensions[] = {"INVALID", PIN_EXTENSIONS(TEXT)};

static cs_opt_value syntax = CS_OPT_SYNTAX_INTEL;

static void to_capitals(char *text)
{
    for (; *text; text++)
        *text = *text == ' ' ? '_' : toupper(*text);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static unsigned number_of(const char *text, const name *names, size_t count)
{
    const name *found = bsearch(text, names + 1, count - 1, sizeof(name), compare_names);
    return found ? found - names : 0;
}

/* XED has an opcode of its own for some forms that share a mnemonic in Zydis. */
static const char *opcode_suffix(const struct insn *insn)
{
    const ZydisDecodedInstruction *decoded = &insn->decoded;
    bool far = decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
    case ZYDIS_MNEMONIC_RET:
        return far ? "_far" : "_near";
    case ZYDIS_MNEMONIC_JMP:
        return far ? "_far" : "";
    case ZYDIS_MNEMONIC_MOVSD:
    case ZYDIS_MNEMONIC_CMPSD:
        return decoded->meta.category == ZYDIS_CATEGORY_STRINGOP ? "" : "_xmm";
    case ZYDIS_MNEMONIC_XCHG:
        return "";
    default:
        return decoded->attributes & ZYDIS_ATTRIB_HAS_LOCK ? "_lock" : "";
    }
}

static const char *opcode_prefix(const struct insn *insn)
{
    const char *mnemonic = ZydisMnemonicGetString(insn->decoded.mnemonic);
    if (!insn->rep)
        return "";
    if (strncmp(mnemonic, "cmps", 4) != 0 && strncmp(mnemonic, "scas", 4) != 0)
        return "rep_";
    return insn->decoded.attributes & ZYDIS_ATTRIB_HAS_REPNE ? "repne_" : "repe_";
}

OPCODE INS_Opcode(INS ins)
{
    const struct insn *insn = INSN(ins);
    char text[2 * NAME_MAX_LENGTH];
    char *end = stpcpy(text, opcode_prefix(insn));
    stpcpy(stpcpy(end, ZydisMnemonicGetString(insn->decoded.mnemonic)), opcode_suffix(insn));
    to_capitals(text);
    return number_of(text, opcodes, COUNT_OF(opcodes));
}

INT32 INS_Category(INS ins)
{
    const char *text = ZydisCategoryGetString(INSN(ins)->decoded.meta.category);
    return number_of(text, categories, COUNT_OF(categories));
}

INT32 INS_Extension(INS ins)
{
    const char *text = ZydisISAExtGetString(INSN(ins)->decoded.meta.isa_ext);
    return number_of(text, extensions, COUNT_OF(extensions));
}

const char *OPCODE_StringShort(UINT32 opcode)
{
    return opcodes[opcode < COUNT_OF(opcodes) ? opcode : 0];
}

const char *CATEGORY_StringShort(UINT32 category)
{
    return categories[category < COUNT_OF(categories) ? category : 0];
}

const char *EXTENSION_StringShort(UINT32 extension)
{
    return extensions[extension < COUNT_OF(extensions) ? extension : 0];
}

/* Decodes into *result, which it allocates the first time. */
static const cs_insn *capstone(const struct insn *insn, cs_opt_value style, cs_insn **result)
{
    static csh handle;
    if (!handle) {
        cs_err error = cs_open(CS_ARCH_X86, CS_MODE_64, &handle);
        if (error)
            fail("cannot start Capstone: %s", cs_strerror(error));
        cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    }
    if (!*result)
        *result = allocated(cs_malloc(handle));
    cs_option(handle, CS_OPT_SYNTAX, style);

    const uint8_t *bytes = insn->bytes;
    size_t left = insn->decoded.length;
    uint64_t address = insn->pc;
    return cs_disasm_iter(handle, &bytes, &left, &address, *result) && !left ? *result : NULL;
}

const struct cs_insn *INS_Capstone(INS ins)
{
    static cs_insn *result;
    return capstone(INSN(ins), syntax, &result);
}

const char *INS_Disassemble(INS ins)
{
    static cs_insn *result;
    static char text[TEXT_MAX];
    const struct insn *insn = INSN(ins);
    if (capstone(insn, syntax, &result)) {
        snprintf(text, sizeof(text), "%s%s%s", result->mnemonic, *result->op_str ? " " : "",
                 result->op_str);
        return text;
    }
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, syntax == CS_OPT_SYNTAX_ATT ? ZYDIS_FORMATTER_STYLE_ATT
                                                               : ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false);
    ZydisFormatterFormatInstruction(&formatter, &insn->decoded, insn->operands,
                                    insn->decoded.operand_count_visible, text, sizeof(text),
                                    insn->pc, NULL);
    return text;
}

const char *INS_Mnemonic(INS ins)
{
    static cs_insn *result;
    static char text[TEXT_MAX];
    const struct insn *insn = INSN(ins);
    snprintf(text, sizeof(text), "%s",
             capstone(insn, CS_OPT_SYNTAX_INTEL, &result)
                 ? result->mnemonic
                 : ZydisMnemonicGetString(insn->decoded.mnemonic));
    to_capitals(text);
    return text;
}

VOID PIN_SetSyntaxIntel(void)
{
    syntax = CS_OPT_SYNTAX_INTEL;
}

VOID PIN_SetSyntaxATT(void)
{
    syntax = CS_OPT_SYNTAX_ATT;
}
