/* A loopback RTSP camera: rtsp-server USER PASSWORD [PATH PIPELINE]...
 * Prints its port, and exits when its standard input closes. */
#include <glib-unix.h>
#include <gst/rtsp-server/rtsp-server.h>
#include <stdio.h>

static gboolean quit(gint fd, GIOCondition condition, gpointer loop) {
  g_main_loop_quit(loop);
  return G_SOURCE_REMOVE;
}

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  gst_init(NULL, NULL);
  GstRTSPServer *server = gst_rtsp_server_new();
  gst_rtsp_server_set_address(server, "127.0.0.1");
  gst_rtsp_server_set_service(server, "0");

  GstRTSPAuth *auth = gst_rtsp_auth_new();
  GstRTSPToken *viewer = gst_rtsp_token_new(GST_RTSP_TOKEN_MEDIA_FACTORY_ROLE, G_TYPE_STRING, "viewer", NULL);
  gst_rtsp_auth_set_supported_methods(auth, GST_RTSP_AUTH_DIGEST);
  gst_rtsp_auth_add_digest(auth, argv[1], argv[2], viewer);
  gst_rtsp_server_set_auth(server, auth);

  for (int i = 3; i + 1 < argc; i += 2) {
    GstRTSPMediaFactory *factory = gst_rtsp_media_factory_new();
    gst_rtsp_media_factory_set_launch(factory, argv[i + 1]);
    gst_rtsp_media_factory_add_role(factory, "viewer", GST_RTSP_PERM_MEDIA_FACTORY_ACCESS, G_TYPE_BOOLEAN, TRUE,
                                    GST_RTSP_PERM_MEDIA_FACTORY_CONSTRUCT, G_TYPE_BOOLEAN, TRUE, NULL);
    gst_rtsp_mount_points_add_factory(gst_rtsp_server_get_mount_points(server), argv[i], factory);
  }
  if (gst_rtsp_server_attach(server, NULL) == 0) return 1;
  printf("%d\n", gst_rtsp_server_get_bound_port(server));
  fflush(stdout);

  GMainLoop *loop = g_main_loop_new(NULL, FALSE);
  g_unix_fd_add(0, G_IO_IN | G_IO_HUP, quit, loop);
  g_main_loop_run(loop);
  return 0;
}
