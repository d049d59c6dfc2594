import 'dart:io';

import 'bindings.dart';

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

  static const _androidCpuVariantPriority = [
    'android_armv9.2_2',
    'android_armv9.2_1',
    'android_armv9.0_1',
    'android_armv8.6_1',
    'android_armv8.2_2',
    'android_armv8.2_1',
    'android_armv8.0_1',
  ];

  static String _libraryFileName(String stem) {
    if (Platform.isWindows) return '$stem.dll';
    if (Platform.isMacOS || Platform.isIOS) return 'lib$stem.dylib';
    return 'lib$stem.so';
  }

  static String _backendLibraryFileName(String backend) => _libraryFileName('ggml-$backend');

  static RegExp _libraryPattern(String stem, String suffix) => RegExp(
    '^${_libraryFileName('\x00').split('\x00').map(RegExp.escape).join('${RegExp.escape(stem)}(?:$suffix)?')}\$',
  );

  static List<String> _matchingLibraryNames(String? directory, RegExp pattern) {
    if (directory == null) return const [];
    try {
      final files = Directory(directory).listSync().whereType<File>();
      return files.map((file) => file.path.substring(directory.length + 1)).where(pattern.hasMatch).toList()..sort();
    } on FileSystemException {
      return const [];
    }
  }

  static int _androidCpuLibraryCandidateRank(String name) {
    final lower = name.toLowerCase();
    final listed = _androidCpuVariantPriority.indexWhere((variant) => lower == 'libggml-cpu-$variant.so');
    if (listed >= 0) return listed;
    return lower == 'libggml-cpu.so' ? 1000 : 900;
  }

  static int _compareAndroidCpuLibraryCandidates(String a, String b) {
    final byRank = _androidCpuLibraryCandidateRank(a) - _androidCpuLibraryCandidateRank(b);
    return byRank != 0 ? byRank : a.compareTo(b);
  }

  List<String> _backendLibraryCandidateFileNames(String backend) {
    final base = _backendLibraryFileName(backend);
    final directory = _backendModuleDirectory;
    final isAndroidCpu = Platform.isAndroid && backend == 'cpu';
    if (directory == null) {
      return [if (isAndroidCpu) ..._androidCpuVariantPriority.map((variant) => 'libggml-cpu-$variant.so'), base];
    }
    final matches = _matchingLibraryNames(directory, _libraryPattern('ggml-$backend', r'-[^/\\]+'));
    if (isAndroidCpu) matches.sort(_compareAndroidCpuLibraryCandidates);
    final names = {if (File('$directory${Platform.pathSeparator}$base').existsSync()) base, ...matches}.toList();
    return isAndroidCpu ? (names..sort(_compareAndroidCpuLibraryCandidates)) : names;
  }

  List<String> _backendAssetUriCandidates(String backend) => {
    'package:llamadart/$backend',
    'package:llamadart/ggml_$backend',
    'package:llamadart/ggml-$backend',
    if (Platform.isAndroid && backend == 'cpu')
      for (final variant in _androidCpuVariantPriority) 'package:llamadart/ggml-cpu-${variant.replaceAll('.', '_')}',
  }.toList();

  List<String> _ggmlLibraryCandidateFileNames() => {
    _libraryFileName('ggml'),
    ..._matchingLibraryNames(_backendModuleDirectory, _libraryPattern('ggml', r'-[^./\\]+')),
  }.toList();

  List<String> _ggmlAssetUriCandidates() => [
    'package:llamadart/ggml',
    if (Platform.isWindows) 'package:llamadart/ggml-base',
  ];

  List<String> _mtmdLibraryCandidateFileNames() => {
    _libraryFileName('mtmd'),
    ..._matchingLibraryNames(_backendModuleDirectory, _libraryPattern('mtmd', r'-[^./\\]+')),
  }.toList();

  RegExp _llamadartLibraryPattern() => _libraryPattern('llamadart', r'[-_][^./\\]+');

  List<String> _llamadartLibraryCandidateFileNames() => {
    _libraryFileName('llamadart'),
    if (Platform.isWindows) 'llamadart_wrapper.dll',
    if (Platform.isMacOS || Platform.isIOS) ...['llamadart.framework/llamadart', 'llama.framework/llama'],
    ..._matchingLibraryNames(_backendModuleDirectory, _llamadartLibraryPattern()),
  }.toList();

  List<String> _llamadartAssetUriCandidates() => [
    if (Platform.isWindows) 'package:llamadart/llamadart_wrapper',
    'package:llamadart/llamadart',
  ];

  List<String> _llamadartWrapperLibraryCandidates() {
    final names = _llamadartLibraryCandidateFileNames();
    final candidates = _llamadartAssetUriCandidates().toSet();
    for (final directory in _llamadartFallbackLookupDirectories()) {
      for (final name in [...names, ..._matchingLibraryNames(directory, _llamadartLibraryPattern())]) {
        candidates.add('$directory${Platform.pathSeparator}$name');
      }
    }
    return (candidates..addAll(names)).toList();
  }
}
