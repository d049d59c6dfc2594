part of 'oracle.dart';

/// What the lifted code reads in place of `Platform` and `Abi`.
extension type Injected(Map<String, dynamic> input) {
  String get operatingSystem => input['os'];
  bool get isWindows => operatingSystem == 'windows';
  bool get isMacOS => operatingSystem == 'macos';
  bool get isIOS => operatingSystem == 'ios';
  bool get isAndroid => operatingSystem == 'android';
  Abi current() => _abis[input['abi']]!;
}

const _abis = {
  'linuxX64': Abi.linuxX64,
  'linuxArm64': Abi.linuxArm64,
  'androidArm64': Abi.androidArm64,
  'macosArm64': Abi.macosArm64,
  'windowsX64': Abi.windowsX64,
};

late Injected injected;

extension on LlamaCppService {
  List<String> _llamadartFallbackLookupDirectories() => List.from(injected.input['lookup']);
}

Object answer(Map<String, dynamic> input) {
  injected = Injected(input);
  final service = LlamaCppService().._backendModuleDirectory = input['dir'];
  return switch (input['builder']) {
    'backend' => service._backendLibraryCandidateFileNames(input['backend']),
    'backendFileName' => LlamaCppService._backendLibraryFileName(input['backend']),
    'backendAssetUris' => service._backendAssetUriCandidates(input['backend']),
    'ggml' => service._ggmlLibraryCandidateFileNames(),
    'ggmlAssetUris' => service._ggmlAssetUriCandidates(),
    'mtmd' => service._mtmdLibraryCandidateFileNames(),
    'wrapper' => service._llamadartLibraryCandidateFileNames(),
    'wrapperAssetUris' => service._llamadartAssetUriCandidates(),
    'wrapperPaths' => service._llamadartWrapperLibraryCandidates(),
    _ => throw ArgumentError(),
  };
}
