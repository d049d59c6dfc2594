import 'dart:io';

/// The names of a directory's regular files. It may throw.
Iterable<String> listRegularFiles(String directory) =>
    Directory(directory).listSync().whereType<File>().map((file) => file.path.substring(directory.length + 1));

bool _isFile(String path) => File(path).existsSync();

/// The files and asset URIs to try for each native library, in order.
class LlamaCppLibraryCandidates {
  LlamaCppLibraryCandidates({
    required this.os,
    this.moduleDirectory,
    this.listFiles = listRegularFiles,
    this.fileExists = _isFile,
  });

  final String os;
  final String? moduleDirectory;
  final Iterable<String> Function(String directory) listFiles;
  final bool Function(String path) fileExists;

  static const _assets = 'package:llamadart';
  static const _androidVariants = [
    'android_armv9.2_2',
    'android_armv9.2_1',
    'android_armv9.0_1',
    'android_armv8.6_1',
    'android_armv8.2_2',
    'android_armv8.2_1',
    'android_armv8.0_1',
  ];

  bool get _isWindows => os == 'windows';
  bool get _isApple => os == 'macos' || os == 'ios';
  String get _prefix => _isWindows ? '' : 'lib';
  String get _extension => _isWindows ? '.dll' : (_isApple ? '.dylib' : '.so');

  String _file(String stem) => '$_prefix$stem$_extension';
  String _join(String directory, String name) => '$directory${Platform.pathSeparator}$name';
  bool _isAndroidCpu(String backend) => os == 'android' && backend == 'cpu';

  List<String> _matches(String? directory, String stem, String suffix) {
    if (directory == null) return [];
    final pattern = RegExp('^${RegExp.escape('$_prefix$stem')}(?:$suffix)?${RegExp.escape(_extension)}\$');
    try {
      return listFiles(directory).where(pattern.hasMatch).toList()..sort();
    } on FileSystemException {
      return [];
    }
  }

  List<String> _ranked(List<String> names, List<String> variants, {required int unlisted}) {
    int rank(String name) {
      final lower = name.toLowerCase();
      final listed = variants.indexWhere((variant) => lower == 'libggml-cpu-$variant.so');
      return listed >= 0 ? listed : (lower == 'libggml-cpu.so' ? 1000 : unlisted);
    }

    return names..sort((a, b) => rank(a) != rank(b) ? rank(a) - rank(b) : a.compareTo(b));
  }

  String backendFileName(String backend) => _file('ggml-$backend');

  List<String> backend(String backend) {
    final base = backendFileName(backend);
    final directory = moduleDirectory;
    if (directory == null) {
      return [if (_isAndroidCpu(backend)) ..._androidVariants.map((variant) => _file('ggml-cpu-$variant')), base];
    }
    final matches = _matches(directory, 'ggml-$backend', r'-[^/\\]+');
    final names = {if (fileExists(_join(directory, base))) base, ...matches}.toList();
    if (_isAndroidCpu(backend)) return _ranked(names, _androidVariants, unlisted: 900);
    return names;
  }

  List<String> backendAssetUris(String backend) => {
    for (final start in ['', 'ggml_', 'ggml-']) '$_assets/$start$backend',
    if (_isAndroidCpu(backend))
      for (final variant in _androidVariants) '$_assets/ggml-cpu-${variant.replaceAll('.', '_')}',
  }.toList();

  List<String> ggml() => {_file('ggml'), ..._matches(moduleDirectory, 'ggml', r'-[^./\\]+')}.toList();

  List<String> ggmlAssetUris() => ['$_assets/ggml', if (_isWindows) '$_assets/ggml-base'];

  List<String> mtmd() => {_file('mtmd'), ..._matches(moduleDirectory, 'mtmd', r'-[^./\\]+')}.toList();

  List<String> _wrappersIn(String? directory) => _matches(directory, 'llamadart', r'[-_][^./\\]+');

  List<String> wrapper() => {
    _file('llamadart'),
    if (_isWindows) 'llamadart_wrapper.dll',
    if (_isApple) ...['llamadart.framework/llamadart', 'llama.framework/llama'],
    ..._wrappersIn(moduleDirectory),
  }.toList();

  List<String> wrapperAssetUris() => [if (_isWindows) '$_assets/llamadart_wrapper', '$_assets/llamadart'];

  List<String> wrapperPaths(List<String> directories) {
    final names = wrapper();
    return {
      ...wrapperAssetUris(),
      for (final directory in directories)
        for (final name in [...names, ..._wrappersIn(directory)]) _join(directory, name),
      ...names,
    }.toList();
  }
}
