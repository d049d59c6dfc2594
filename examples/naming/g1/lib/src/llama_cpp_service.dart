import 'dart:io';

import 'bindings.dart';
import 'native_library_candidates.dart';

class LlamaCppService {
  LlamaCppService(this._backendModuleDirectory);

  String? _backendModuleDirectory;
  final _loaded = <String, bool>{};

  bool loadBackend(String backend) => _loaded[backend] ??= [
    ..._backendLibraryCandidateFileNames(backend),
    ..._backendAssetUriCandidates(backend),
  ].any(loadBackendFile);

  List<String> _llamadartFallbackLookupDirectories() => [
    if (_backendModuleDirectory != null) _backendModuleDirectory!,
    File(Platform.resolvedExecutable).parent.path,
    Directory.current.path,
  ];

  LlamaCppLibraryCandidates get _candidates => LlamaCppLibraryCandidates(
    os: Platform.operatingSystem,
    moduleDirectory: _backendModuleDirectory,
    listFiles: listRegularFiles,
  );

  static String _backendLibraryFileName(String backend) =>
      LlamaCppLibraryCandidates(os: Platform.operatingSystem).backendFileName(backend);

  List<String> _backendLibraryCandidateFileNames(String backend) => _candidates.backend(backend);
  List<String> _backendAssetUriCandidates(String backend) => _candidates.backendAssetUris(backend);
  List<String> _ggmlLibraryCandidateFileNames() => _candidates.ggml();
  List<String> _ggmlAssetUriCandidates() => _candidates.ggmlAssetUris();
  List<String> _mtmdLibraryCandidateFileNames() => _candidates.mtmd();
  List<String> _llamadartLibraryCandidateFileNames() => _candidates.wrapper();
  List<String> _llamadartAssetUriCandidates() => _candidates.wrapperAssetUris();
  List<String> _llamadartWrapperLibraryCandidates() => _candidates.wrapperPaths(_llamadartFallbackLookupDirectories());
}
