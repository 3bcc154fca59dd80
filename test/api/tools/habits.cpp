// A serial tool with the habits of real Pin tools: no std::, files that are never closed,
// exceptions.
#include "pin.H"

#include <stdexcept>

KNOB<string> Name(KNOB_MODE_WRITEONCE, "pintool", "o", "out", "the stem of each file's name");
KNOB<BOOL> Flag(KNOB_MODE_WRITEONCE, "pintool", "flag", "0", "a flag");
KNOB<UINT32> Small(KNOB_MODE_OVERWRITE, "pintool", "small", "0x10", "a small number");
KNOB<INT64> Signed(KNOB_MODE_ACCUMULATE, "pintool", "signed", "-3", "a signed number");
KNOB<double> Ratio(KNOB_MODE_WRITEONCE, "pintool", "ratio", "0.5", "a ratio");
KNOB<string> Words(KNOB_MODE_APPEND, "pintool", "word", "", "a word");

UINT64 count; // would be ambiguous if all of std were open
ofstream global;
ostream *leaked;
FILE *plain;
AFUNPTR labs_address;

VOID Mark(ADDRINT value, const CONTEXT *context)
{
    try {
        throw std::runtime_error(decstr(value));
    } catch (const std::exception &error) {
        global << error.what() << '\n';
    }
    *leaked << value << '\n';
    fprintf(plain, "%lu\n", value);
    long result = 0;
    PIN_CallApplicationFunction(context, PIN_ThreadId(), CALLINGSTD_DEFAULT, labs_address, NULL,
                                PIN_PARG(long), &result, PIN_PARG(long), -value, PIN_PARG_END());
    count += result;
}

VOID Image(IMG img, VOID *)
{
    if (IMG_Name(img).find("libc.so") != string::npos)
        labs_address = RTN_Funptr(RTN_FindByName(img, "labs"));
    if (!IMG_IsMainExecutable(img))
        return;
    RTN rtn = RTN_FindByName(img, "mark");
    RTN_Open(rtn);
    RTN_InsertCall(rtn, IPOINT_BEFORE, AFUNPTR(Mark), IARG_FUNCARG_ENTRYPOINT_VALUE, 0,
                   IARG_CONST_CONTEXT, IARG_UINT32, 1, IARG_END);
    string file;
    PIN_GetSourceLocation(RTN_Address(rtn), nullptr, nullptr, &file);
    INS ins = RTN_InsHead(rtn);
    cout << "names " << RTN_Name(rtn) << ' ' << SEC_Name(RTN_Sec(rtn)) << ' ' << INS_Mnemonic(ins)
         << ' ' << INS_Disassemble(ins) << ' ' << CATEGORY_StringShort(INS_Category(ins)) << ' '
         << file.substr(file.rfind('/')) << ' '
         << PIN_UndecorateSymbolName("_Z1fv", UNDECORATION_COMPLETE) << endl;
    RTN_Close(rtn);
}

VOID Fini(INT32, VOID *)
{
    ofstream(Name.Value() + "-fini") << count << '\n';
}

int main(int argc, char *argv[])
{
    PIN_InitSymbols();
    if (PIN_Init(argc, argv))
        return 1;
    if (Small == 13)
        PIN_ERROR("unlucky\n" + KNOB_BASE::StringKnobSummary());
    ASSERT(Small != 14, "still " + string("unlucky"));
    if (Small == 15)
        LOG("logged " + decstr(15) + "\n");
    cout << "knobs " << Flag << ' ' << Small << ' ' << Signed.Value() << ' ' << Ratio;
    for (UINT32 i = 0; i < Words.NumberOfValues(); i++)
        cout << ' ' << Words.Value(i);
    cout << "\nstrings " << decstr(-7, 3) << '|' << hexstr(255U, 4) << '|' << hexstr(-1) << '|'
         << fltstr(1.26, 1, 5) << '|' << ljstr("ab", 3) << '|' << StringDec(4, 2, '0') << '|'
         << StringHex(10, 2, FALSE) << '|' << ptrstr(nullptr) << '|' << Uint64FromString("0x1f")
         << endl;

    global.open(Name.Value() + "-global");
    leaked = new ofstream(Name.Value() + "-leaked");
    plain = fopen((Name.Value() + "-plain").c_str(), "w");
    IMG_AddInstrumentFunction(Image, nullptr);
    PIN_AddFiniFunction(Fini, nullptr);
    PIN_StartProgram();
    return 0;
}
