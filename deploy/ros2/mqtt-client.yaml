# Parameters for mqtt_client 2.5.0 or later. See docs/ros2.md.
# Change each ROS topic in both places: in its list, and as the key of its section.
/**/*:
  ros__parameters:
    broker:
      host: localhost
      port: 1883
    bridge:
      ros2mqtt:
        ros_topics:
          - /odom
          - /camera/color/camera_info
          - /camera/aligned_depth_to_color/image_raw/compressedDepth
          - /lookback/ask
        /odom:
          mqtt_topic: lookback/default/camera/cam0/pose
          ros_type: nav_msgs/msg/Odometry # or geometry_msgs/msg/PoseStamped
          json: true
        /camera/color/camera_info:
          mqtt_topic: lookback/default/camera/cam0/intrinsics
          ros_type: sensor_msgs/msg/CameraInfo
          json: true
          advanced:
            mqtt:
              retained: true
        # Binary on purpose: the bridge's JSON leaves out an image's bytes.
        /camera/aligned_depth_to_color/image_raw/compressedDepth:
          mqtt_topic: lookback/default/camera/cam0/depth
          ros_type: sensor_msgs/msg/CompressedImage
        /lookback/ask:
          mqtt_topic: lookback/default/request/ask
          ros_type: std_msgs/msg/String
          primitive: true
      mqtt2ros:
        mqtt_topics:
          - lookback/default/response/ask
          - lookback/default/camera/cam0/error
        lookback/default/response/ask:
          ros_topic: /lookback/answer
          ros_type: std_msgs/msg/String
          primitive: true
        lookback/default/camera/cam0/error:
          ros_topic: /lookback/error
          ros_type: std_msgs/msg/String
          primitive: true
