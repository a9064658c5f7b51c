/* Speaks a text into a WAV file at 16 kHz: speak slt|rms|awb TEXT PATH
 * Flite's library comes with gstreamer1.0-plugins-bad, but its headers and its command do not. */
#include <string.h>

int flite_init(void);
float flite_text_to_speech(const char *text, void *voice, const char *path);
void *register_cmu_us_slt(const char *folder);
void *register_cmu_us_rms(const char *folder);
void *register_cmu_us_awb(const char *folder);

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  flite_init();
  void *voice = strcmp(argv[1], "slt") == 0   ? register_cmu_us_slt(NULL)
                : strcmp(argv[1], "awb") == 0 ? register_cmu_us_awb(NULL)
                                              : register_cmu_us_rms(NULL);
  return flite_text_to_speech(argv[2], voice, argv[3]) > 0 ? 0 : 1;
}
