// Records each call that a C++ program makes to a pipeline. shim.cpp hands the calls here, and watching.py describes
// the folder that they are written to. It is compiled with access control off, to ask which target was compiled.
#include "Halide.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <sys/uio.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <mutex>
#include <sstream>

extern "C" void refhalide_audit_pause(int step);
extern "C" int refhalide_audit_last_status();

namespace {

using namespace Halide;
using std::string;
using std::to_string;
using Buffers = std::vector<halide_buffer_t *>;

struct Limits {
    size_t calls = 0, recordings = 0, megabytes = 0, megabytes_in_all = 0;
    string folder = getenv("REFHALIDE_AUDIT");
    Limits() { std::istringstream(getenv("REFHALIDE_AUDIT_LIMITS")) >> calls >> recordings >> megabytes >> megabytes_in_all; }
};

// Never destroyed, since a program may realize from a destructor of its own.
const Limits &limits = *new Limits;
std::mutex &lock = *new std::mutex;

struct TooLarge {};
struct BoundsQuery {};

// While one exists, the shim calls Halide's own functions.
struct Paused {
    Paused() { refhalide_audit_pause(1); }
    ~Paused() { refhalide_audit_pause(-1); }
};

// A count that all processes share is the length of a file. Returns it, with the step added.
size_t counted(const char *name, size_t step) {
    int file = open((limits.folder + "/" + name).c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0) return SIZE_MAX;
    bool has_grown = write(file, string(step, '.').data(), step) > 0;
    size_t count = lseek(file, 0, has_grown ? SEEK_CUR : SEEK_END);
    close(file);
    return count;
}

// JSON. A byte past ASCII becomes a lone surrogate, as in Python's file names.
string text(const string &bytes) {
    string made = "\"";
    for (unsigned char byte : bytes) {
        char escape[8];
        snprintf(escape, sizeof escape, "\\u%04x", byte < 128 ? byte : 0xDC00 + byte);
        made += byte < 32 || byte > 126 || byte == '"' || byte == '\\' ? string(escape) : string(1, byte);
    }
    return made + "\"";
}

template <typename Printable> string printed(const Printable &value) {
    std::ostringstream stream;
    stream << value;
    return stream.str();
}

string text(const Expr &expr) { return expr.defined() ? text(printed(expr)) : "null"; }
string text(const Type &type) { return text(type.is_handle() ? "handle" : type.is_bool() ? "bool" : printed(type)); }
string field(const char *name, const string &value) { return text(string(name)) + ":" + value; }

string joined(const std::vector<string> &items, const char *brackets = "[]") {
    string made(1, brackets[0]);
    for (const string &item : items) made += (&item == &items[0] ? "" : ",") + item;
    return made + brackets[1];
}

// A line of JSON, and the blobs that it refers to by number.
struct Section {
    std::vector<string> fields, blobs;
    size_t size = 0;

    void add(const char *name, const string &value) { fields.push_back(field(name, value)); }

    void make_room(size_t more) {
        if (more > (limits.megabytes << 20) - size) throw TooLarge();
        size += more;
    }

    string blob(string content) {
        blobs.push_back(std::move(content));
        return to_string(blobs.size() - 1);
    }

    string buffer(halide_buffer_t *given) {
        if (!given->host && !given->device) throw BoundsQuery();
        if (!given->host) throw std::runtime_error("A buffer has memory only on a device.");
        std::vector<string> dims;
        bool is_empty = false;
        for (const halide_dimension_t *dim = given->dim; dim < given->dim + given->dimensions; dim++) {
            dims.push_back(joined({to_string(dim->min), to_string(dim->extent), to_string(dim->stride)}));
            is_empty |= dim->extent <= 0;
        }
        make_room(is_empty ? 0 : given->size_in_bytes());
        if (given->device_dirty()) {
            given->device_interface->copy_to_host(nullptr, given);
            given->set_device_dirty(true);
        }
        string content(is_empty ? 0 : given->size_in_bytes(), 0);
        // A buffer may claim more memory than it has, where the program knows that the rest is never read.
        iovec to = {content.data(), content.size()}, from = {given->begin(), content.size()};
        ssize_t copied = process_vm_readv(getpid(), &to, 1, &from, 1, 0);
        if (copied < 0 && errno != EFAULT) memcpy(to.iov_base, from.iov_base, content.size());
        else if (copied != (ssize_t)content.size()) throw std::runtime_error("Not all of a buffer can be read.");
        return joined({field("type", text(Type(given->type))), field("dims", joined(dims)),
                       field("address", to_string((uintptr_t)from.iov_base)), field("blob", blob(std::move(content)))},
                      "{}");
    }

    void add_buffers(const char *name, const Buffers &given) {
        std::vector<string> described;
        for (halide_buffer_t *each : given) described.push_back(buffer(each));
        add(name, joined(described));
    }

    void append_to(const string &path, const char *mark = "") {
        std::vector<string> sizes;
        for (const string &each : blobs) sizes.push_back(to_string(each.size()));
        add("blobs", joined(sizes));
        std::ofstream file(path, std::ios::binary | std::ios::app);
        file << mark << joined(fields, "{}") << "\n";
        for (const string &each : blobs) file << each;
    }
};

// A pipeline as it was serialised, with what the serialised form leaves out.
struct Described {
    string serialised, embedded;
    std::map<string, Parameter> parameters;
    std::map<string, std::vector<string>> declarations;
    bool has_custom_passes;

    explicit Described(Pipeline &pipeline) : has_custom_passes(!pipeline.custom_lowering_passes().empty()) {
        std::vector<Internal::Function> outputs;
        for (const Func &each : pipeline.outputs()) outputs.push_back(each.function());
        std::vector<string> places;
        for (Internal::InferredArgument &each : Internal::infer_arguments(Internal::Stmt(), outputs))
            if (each.buffer.defined() && !each.param.defined()) places.push_back(place_of(each.buffer));
        embedded = joined(places, "{}");
        std::vector<uint8_t> bytes;
        serialize_pipeline(pipeline, bytes, parameters);
        serialised.assign(bytes.begin(), bytes.end());
        for (auto &[name, parameter] : parameters) declarations[name] = declared(parameter);
    }

    // Serialising copies an embedded Buffer without asking whether it can.
    static string place_of(Buffer<> &buffer) {
        if (!buffer.data()) throw BoundsQuery();
        if (buffer.number_of_elements() * buffer.type().bytes() > limits.megabytes << 20) throw TooLarge();
        if (buffer.device_dirty()) throw std::runtime_error("It reads a Buffer that is on a device.");
        halide_buffer_t *raw = buffer.raw_buffer();
        return text(buffer.name()) + ":" + joined({to_string((uintptr_t)raw->begin()), to_string(raw->size_in_bytes())});
    }

    static std::vector<string> declared(const Parameter &it) {
        std::vector<string> fields = {field("name", text(it.name())), field("type", text(it.type()))}, constraints;
        if (!it.is_buffer()) {
            fields.insert(fields.end(), {field("min", text(it.min_value())), field("max", text(it.max_value()))});
            return fields;
        }
        for (int d = 0; d < it.dimensions(); d++)
            constraints.push_back(
                joined({text(it.min_constraint(d)), text(it.extent_constraint(d)), text(it.stride_constraint(d))}));
        fields.push_back(field("alignment", to_string(it.host_alignment())));
        fields.push_back(field("constraints", joined(constraints)));
        return fields;
    }

    // `values` point to a halide_buffer_t or to a number.
    void add_to(Section &call, const std::map<string, const void *> &values) const {
        call.make_room(serialised.size());
        call.add("pipeline", call.blob(serialised));
        call.add("embedded", embedded);
        call.add("has_custom_passes", has_custom_passes ? "true" : "false");
        std::vector<string> all;
        for (auto [name, fields] : declarations) {
            const Parameter &it = parameters.at(name);
            const void *value = values.count(name) ? values.at(name) : nullptr;
            uint64_t bits = 0;
            if (value && it.is_buffer()) fields.push_back(field("buffer", call.buffer((halide_buffer_t *)value)));
            if (value && !it.is_buffer() && !it.type().is_handle()) {
                memcpy(&bits, value, it.type().bytes());
                fields.push_back(field("bits", to_string(bits)));
            }
            all.push_back(joined(fields, "{}"));
        }
        call.add("parameters", joined(all));
    }

    void add_with_bound_values(Section &call) const {
        std::map<string, const void *> values;
        for (auto &[name, it] : parameters)
            if (it.type().is_handle() && !it.is_buffer()) continue;
            else if (!it.is_buffer()) values[name] = it.read_only_scalar_address();
            else if (it.buffer().defined()) values[name] = it.buffer().raw_buffer();
        add_to(call, values);
    }
};

// The return addresses outside Halide and ourselves, each as a file and an offset in it.
string place() {
    static const string program = std::filesystem::read_symlink("/proc/self/exe");
    void *addresses[24];
    std::vector<string> frames;
    for (int i = 0, count = backtrace(addresses, 24); i < count && frames.size() < 6; i++) {
        Dl_info info;
        link_map *module;
        if (!dladdr1(addresses[i], &info, (void **)&module, RTLD_DL_LINKMAP)) continue;
        string path = *module->l_name ? module->l_name : program;
        if (path.find("libHalide") == string::npos && path.rfind(limits.folder + "/", 0) != 0)
            frames.push_back(joined({text(path), to_string((uintptr_t)addresses[i] - module->l_addr - 1)}));
    }
    const char *test = getenv("PYTEST_CURRENT_TEST");
    return joined({field("frames", joined(frames)), field("test", text(string(test ? test : "")))}, "{}");
}

template <typename Fill> bool attempt(Section &section, Fill fill) {
    try {
        fill();
        return true;
    } catch (const Halide::Error &error) {
        section.add("problem", text(string(error.what())));
    } catch (const std::exception &error) {
        section.add("problem", text(string(error.what())));
    }
    return false;
}

// One call. It is written before it runs, in case it never returns.
class Recording {
    string path;
    bool is_whole = false;

    static bool is_wanted(const string &key) {
        static auto &calls = *new std::map<string, size_t>;
        std::lock_guard<std::mutex> guard(lock);
        size_t count = ++calls[key];
        return count <= limits.calls || !(count & (count - 1));
    }

public:
    template <typename Describe> Recording(const string &name, const string &shape, Describe describe) {
        if (!is_wanted(name + " " + shape)) {
            counted("repeats", 1);
            return;
        }
        if (counted("recordings", 0) >= limits.recordings || counted("megabytes", 0) >= limits.megabytes_in_all) {
            counted("past_the_limit", 1);
            return;
        }
        Section call;
        call.fields = {field("place", place()), field("name", text(name)), field("target", text(string()))};
        try {
            is_whole = attempt(call, [&] { describe(call); });
        } catch (const TooLarge &) {
            counted("too_large", 1);
            return;
        } catch (const BoundsQuery &) {
            return;
        }
        counted("megabytes", call.size >> 20);
        char file[32];
        snprintf(file, sizeof file, "/%06zu.hlrec", counted("recordings", 1));
        call.append_to(path = limits.folder + file, "refhalide recording 1\n");
    }

    void fail(const string &error) {
        Section result;
        result.add("error", text(error));
        if (!path.empty()) result.append_to(path);
    }

    void conclude(const Buffers &outputs, const Target &target) {
        if (int status = refhalide_audit_last_status()) return fail("It returned the error " + to_string(status) + ".");
        Section result;
        result.add("target", text(target.to_string()));
        try {
            if (is_whole) attempt(result, [&] { result.add_buffers("results", outputs); });
        } catch (...) {
            result.add("problem", text(string("Its outputs are past the limit of size.")));
        }
        if (!path.empty()) result.append_to(path);
    }

    template <typename Run> auto run(Run run) {
        try {
            return run();
        } catch (const Halide::Error &error) {
            fail(error.what());
            throw;
        } catch (...) {
            fail("It threw an exception.");
            throw;
        }
    }
};

string shape_of(const Buffers &buffers) {
    string shape;
    for (halide_buffer_t *each : buffers) shape += each ? to_string(each->number_of_elements()) + " " : "";
    return shape;
}

string name_of(Pipeline &pipeline) { return pipeline.defined() ? pipeline.outputs()[0].name() : ""; }

// What a Callable was made from. `names` are those of its inputs.
struct Compiled {
    string name, problem;
    std::optional<Described> described;
    std::vector<string> names;
    Target target;
};

// By the address of the Callable's contents, which a later Callable may come to have.
auto &callables = *new std::map<const void *, std::shared_ptr<Compiled>>;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

Realization record_realize_sizes(Pipeline &pipeline, JITUserContext *context, std::vector<int32_t> sizes,
                                 const Target &target) {
    Paused paused;
    std::vector<string> extents;
    for (int32_t each : sizes) extents.push_back(to_string(each));
    Recording recording(name_of(pipeline), joined(extents), [&](Section &call) {
        Described(pipeline).add_with_bound_values(call);
        call.add("sizes", joined(extents));
        double bytes = 0;
        for (const Func &output : pipeline.outputs())
            for (const Type &type : output.types()) bytes += type.bytes();
        for (int32_t each : sizes) bytes *= std::max(each, 0);
        call.make_room(std::min(bytes, 1e18));
    });
    Realization made = recording.run([&] { return pipeline.realize(context, sizes, target); });
    Buffers outputs;
    for (size_t i = 0; i < made.size(); i++) outputs.push_back(made[i].raw_buffer());
    recording.conclude(outputs, pipeline.get_compiled_jit_target());
    return made;
}

void record_realize_into(Pipeline &pipeline, JITUserContext *context, Pipeline::RealizationArg given,
                         const Target &target) {
    Paused paused;
    Buffers outputs;
    if (given.buf) outputs.push_back(given.buf);
    for (size_t i = 0; given.r && i < given.r->size(); i++) outputs.push_back((*given.r)[i].raw_buffer());
    for (size_t i = 0; given.buffer_list && i < given.buffer_list->size(); i++)
        outputs.push_back((*given.buffer_list)[i].raw_buffer());
    // The call takes the list, and would free a Buffer that only the list holds.
    std::vector<Buffer<>> held = given.buffer_list ? *given.buffer_list : std::vector<Buffer<>>();
    Recording recording(name_of(pipeline), shape_of(outputs), [&](Section &call) {
        call.add_buffers("outputs", outputs);
        Described(pipeline).add_with_bound_values(call);
    });
    recording.run([&] { pipeline.realize(context, std::move(given), target); });
    recording.conclude(outputs, pipeline.get_compiled_jit_target());
}

Callable record_compile_to_callable(Pipeline &pipeline, const std::vector<Argument> &arguments, const Target &target) {
    Paused paused;
    Callable made = pipeline.compile_to_callable(arguments, target);
    auto compiled = std::make_shared<Compiled>();
    compiled->name = name_of(pipeline);
    compiled->target = target;
    for (const Argument &each : arguments) compiled->names.push_back(each.name);
    try {
        compiled->described.emplace(pipeline);
        // The code has its own copy of each embedded Buffer.
        compiled->described->embedded = "{}";
    } catch (...) {
        compiled->problem = "Its pipeline could not be serialised.";
    }
    std::lock_guard<std::mutex> guard(lock);
    callables[made.contents.get()] = compiled;
    return made;
}

// The first value is the user's context. The inputs follow, and then the outputs.
int record_call(const Callable &callable, size_t count, const void *const *values) {
    Paused paused;
    std::shared_ptr<Compiled> compiled;
    {
        std::lock_guard<std::mutex> guard(lock);
        compiled = callables[callable.contents.get()];
    }
    if (!compiled || count <= compiled->names.size()) return callable.call_argv_fast(count, values);
    Buffers outputs;
    for (size_t i = 1 + compiled->names.size(); i < count; i++) outputs.push_back((halide_buffer_t *)values[i]);
    Recording recording(compiled->name, shape_of(outputs), [&](Section &call) {
        if (!compiled->described) throw std::runtime_error(compiled->problem);
        if (std::count(outputs.begin(), outputs.end(), nullptr)) throw std::runtime_error("An output is null.");
        std::map<string, const void *> named;
        for (size_t i = 0; i < compiled->names.size(); i++) named[compiled->names[i]] = values[1 + i];
        call.add_buffers("outputs", outputs);
        compiled->described->add_to(call, named);
    });
    int status = recording.run([&] { return callable.call_argv_fast(count, values); });
    recording.conclude(outputs, compiled->target);
    return status;
}
}
#pragma GCC visibility pop
