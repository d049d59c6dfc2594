import '../oracle.dart';

/// As much of the new class as its tests use, over the old code.
class LlamaCppLibraryCandidates {
  LlamaCppLibraryCandidates({required this.os, this.moduleDirectory});

  final String os;
  final String? moduleDirectory;

  List<String> backend(String backend) =>
      answer({'builder': 'backend', 'os': os, 'dir': moduleDirectory, 'backend': backend}) as List<String>;
}
