// The native build generates the other part, so nothing that imports this compiles from a checkout.
part 'bindings.g.dart';

/// Whether ggml loaded the library at [path].
bool loadBackendFile(String path) => _ggmlBackendLoad(path) != 0;
