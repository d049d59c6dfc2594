import 'dart:io';

import 'package:llamadart/src/native_library_candidates.dart';

void expect(List<String> actual, List<String> expected) {
  if ('$actual' != '$expected') throw StateError('$actual is not $expected');
}

void main() {
  final directory = Directory.systemTemp.createTempSync();
  for (final name in ['libggml-cpu.so', 'libggml-cpu-android_armv8.2_1.so', 'ggml-cpu-x64.dll']) {
    File('${directory.path}/$name').createSync();
  }
  List<String> cpuOn(String os) => LlamaCppLibraryCandidates(os: os, moduleDirectory: directory.path).backend('cpu');
  expect(cpuOn('android'), ['libggml-cpu-android_armv8.2_1.so', 'libggml-cpu.so']);
  expect(cpuOn('linux'), ['libggml-cpu.so', 'libggml-cpu-android_armv8.2_1.so']);
  expect(cpuOn('windows'), ['ggml-cpu-x64.dll']);
  directory.deleteSync(recursive: true);
}
